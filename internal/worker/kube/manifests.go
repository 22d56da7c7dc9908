// Package kube describes a run with remote workers to Kubernetes, which does all
// the scheduling and discovery.
package kube

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/worker/remote"
)

// SecretFlags is the flag that names a JSON file of a Pod's SecretFlags.
const SecretFlags = "secret-flags"

const (
	port      = 7700
	secretDir = "/run/lockbench"
	// user is the Dockerfile's.
	user = 65532
)

// A Run is one run's objects.
type Run struct {
	Name, Image string
	// CPU is what each pod requests.
	CPU     string
	Workers int
	TLSCA   []byte

	Coordinator, Worker Pod
}

// These check the fields of a Run that have their names.
var (
	// Name leaves room, in a DNS label's 63, for what Jobs and their pods add.
	Name = matching(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`,
		"up to 40 lower-case letters, digits and hyphens, from a letter to a letter or digit")
	// Image has no slash after a colon, as a URL has.
	Image = matching(`^[\w\[]([\w./@+\[\]-]|:+[\w.@+\[\]-])*$`, "an image's name, as in team/lockbench:1")
	CPU   = matching(`^(\d{1,6}m|\d{1,3}(\.\d{1,3})?|\.\d{1,3})$`, "cores or thousandths of one, as in 2, 0.5 or 500m")
)

func matching(pattern, wanted string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !regexp.MustCompile(pattern).MatchString(text) {
			return "", fmt.Errorf("%q is not valid here; give %s", text, wanted)
		}
		return text, nil
	}
}

// A Pod is what the user's flags add to one role's command.
type Pod struct {
	Arguments []string
	// SecretFlags are names and values. They and Variables appear only in the Secret.
	SecretFlags [][2]string
	Variables   map[string]string
}

type (
	object = map[string]any
	list   = []any
)

// Write prints the manifests, with a token of their own.
func (r Run) Write(w io.Writer) error {
	secret := vault{}
	secret.keep(remote.TokenVariable, []byte(rand.Text()))
	r.Coordinator.Arguments = slices.Concat(r.Coordinator.Arguments,
		[]string{fmt.Sprint("--listen=:", port), fmt.Sprint("--remote=", r.Workers)})
	r.Worker.Arguments = append([]string{"worker", fmt.Sprintf("--join=%s-coordinator:%d", r.Name, port)},
		r.Worker.Arguments...)
	coordinator := r.podSpec("coordinator", r.Coordinator, r.TLSCA, secret)
	worker := r.podSpec("worker", r.Worker, nil, secret)
	worker["topologySpreadConstraints"] = list{object{
		"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
		"labelSelector": object{"matchLabels": r.labels("worker")},
	}}
	workers := object{"completionMode": "Indexed", "completions": r.Workers, "parallelism": r.Workers}

	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, manifest := range []object{
		// The Secret is immutable, so that applying a second run of one name fails aloud and
		// does not change the token under the first.
		r.manifest("v1", "Secret", "", object{"immutable": true, "data": secret}),
		r.manifest("v1", "Service", "-coordinator", object{"spec": object{
			"selector": r.labels("coordinator"), "ports": list{object{"name": "join", "port": port}},
		}}),
		r.job("-coordinator", object{}, "coordinator", coordinator),
		r.job("-workers", workers, "worker", worker),
	} {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return encoder.Close()
}

// A vault is the Secret's data.
type vault map[string]string

func (v vault) keep(name string, content []byte) {
	v[name] = base64.StdEncoding.EncodeToString(content)
}

func (r Run) labels(role string) object {
	labels := object{"app.kubernetes.io/name": "lockbench", "app.kubernetes.io/instance": r.Name}
	if role != "" {
		labels["app.kubernetes.io/component"] = role
	}
	return labels
}

func (r Run) manifest(apiVersion, kind, suffix string, rest object) object {
	rest["apiVersion"], rest["kind"] = apiVersion, kind
	rest["metadata"] = object{"name": r.Name + suffix, "labels": r.labels("")}
	return rest
}

// job never runs a pod again: a new worker could not take up a lost one's buyers.
func (r Run) job(suffix string, spec object, role string, pod object) object {
	spec["backoffLimit"] = 0
	spec["template"] = object{"metadata": object{"labels": r.labels(role)}, "spec": pod}
	return r.manifest("batch/v1", "Job", suffix, object{"spec": spec})
}

// podSpec refers to the pod's secrets, and adds them to the vault.
func (r Run) podSpec(role string, pod Pod, tlsCA []byte, secret vault) object {
	var arguments []string
	for _, argument := range pod.Arguments {
		arguments = append(arguments, strings.ReplaceAll(argument, "$", "$$")) // or Kubernetes would expand $(NAME)
	}

	var variables, files list
	addVariable := func(name string) {
		variables = append(variables,
			object{"name": name, "valueFrom": object{"secretKeyRef": object{"name": r.Name, "key": name}}})
	}
	addVariable(remote.TokenVariable)
	for _, name := range slices.Sorted(maps.Keys(pod.Variables)) {
		secret.keep(name, []byte(pod.Variables[name]))
		addVariable(name)
	}

	addFile := func(flag, name string, content []byte) {
		secret.keep(name, content)
		files = append(files, object{"key": name, "path": name})
		arguments = append(arguments, "--"+flag+"="+secretDir+"/"+name)
	}
	if pod.SecretFlags != nil {
		flags, _ := json.Marshal(pod.SecretFlags) // strings cannot fail
		addFile(SecretFlags, role+"-flags.json", flags)
	}
	if tlsCA != nil {
		addFile("tls-ca", "ca.pem", tlsCA)
	}
	volumes := list{object{"name": "tmp", "emptyDir": object{}}}
	mounts := list{object{"name": "tmp", "mountPath": "/tmp"}}
	if files != nil {
		volumes = append(volumes,
			object{"name": "secrets", "secret": object{"secretName": r.Name, "items": files, "defaultMode": 0o440}})
		mounts = append(mounts, object{"name": "secrets", "mountPath": secretDir, "readOnly": true})
	}

	return object{
		"restartPolicy":                "Never",
		"automountServiceAccountToken": false,
		"enableServiceLinks":           false,
		"volumes":                      volumes,
		"securityContext": object{
			"runAsNonRoot":   true,
			"runAsUser":      user,
			"runAsGroup":     user,
			"fsGroup":        user,
			"seccompProfile": object{"type": "RuntimeDefault"},
		},
		"containers": list{
			object{
				"name":         role,
				"image":        r.Image,
				"command":      list{"lockbench"},
				"args":         arguments,
				"env":          variables,
				"volumeMounts": mounts,
				// No limit: throttling would be measured as the lock's latency.
				"resources": object{"requests": object{"cpu": r.CPU, "memory": "256Mi"}},
				"securityContext": object{
					"allowPrivilegeEscalation": false,
					"readOnlyRootFilesystem":   true,
					"capabilities":             object{"drop": list{"ALL"}},
				},
			},
		},
	}
}
