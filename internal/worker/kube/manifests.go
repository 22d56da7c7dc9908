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
	secrets := vault{name: r.Name, data: map[string]string{}}
	token := rand.Text()

	coordinator := secrets.container("coordinator", r.Coordinator, token)
	coordinator.arguments = append(coordinator.arguments, fmt.Sprintf("--listen=:%d", port),
		fmt.Sprintf("--remote=%d", r.Workers))
	if r.TLSCA != nil {
		coordinator.arguments = append(coordinator.arguments, "--tls-ca="+secrets.file(coordinator, "ca.pem", r.TLSCA))
	}
	worker := secrets.container("worker", r.Worker, token)
	worker.arguments = append(
		[]string{"worker", fmt.Sprintf("--join=%s-coordinator:%d", r.Name, port)},
		worker.arguments...)

	workers := object{"completionMode": "Indexed", "completions": r.Workers, "parallelism": r.Workers}
	pod := r.podSpec(worker)
	pod["topologySpreadConstraints"] = list{object{
		"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
		"labelSelector": object{"matchLabels": r.labels(worker.role)},
	}}

	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, manifest := range []object{
		// The Secret is immutable, so that applying a second run of one name fails aloud and
		// does not change the token under the first.
		r.manifest("v1", "Secret", "", object{"immutable": true, "data": secrets.data}),
		r.manifest("v1", "Service", "-coordinator", object{"spec": object{
			"selector": r.labels("coordinator"), "ports": list{object{"name": "join", "port": port}},
		}}),
		r.job("-coordinator", object{}, coordinator.role, r.podSpec(coordinator)),
		r.job("-workers", workers, worker.role, pod),
	} {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return encoder.Close()
}

// A container is what one role runs, and its share of the Secret.
type container struct {
	role             string
	arguments        []string
	variables, files list
}

// A vault gathers the Secret's data.
type vault struct {
	name string
	data map[string]string
}

func (v vault) container(role string, pod Pod, token string) *container {
	c := &container{role: role, arguments: slices.Clone(pod.Arguments)}
	v.variable(c, remote.TokenVariable, token)
	for _, name := range slices.Sorted(maps.Keys(pod.Variables)) {
		v.variable(c, name, pod.Variables[name])
	}
	if pod.SecretFlags != nil {
		flags, _ := json.Marshal(pod.SecretFlags) // strings cannot fail
		c.arguments = append(c.arguments, "--"+SecretFlags+"="+v.file(c, role+"-flags.json", flags))
	}
	return c
}

func (v vault) variable(c *container, name, value string) {
	v.data[name] = base64.StdEncoding.EncodeToString([]byte(value))
	c.variables = append(c.variables,
		object{"name": name, "valueFrom": object{"secretKeyRef": object{"name": v.name, "key": name}}})
}

func (v vault) file(c *container, name string, content []byte) (path string) {
	v.data[name] = base64.StdEncoding.EncodeToString(content)
	c.files = append(c.files, object{"key": name, "path": name})
	return secretDir + "/" + name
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

func (r Run) podSpec(c *container) object {
	volumes := list{object{"name": "tmp", "emptyDir": object{}}}
	mounts := list{object{"name": "tmp", "mountPath": "/tmp"}}
	if c.files != nil {
		volumes = append(volumes,
			object{"name": "secrets", "secret": object{"secretName": r.Name, "items": c.files, "defaultMode": 0o440}})
		mounts = append(mounts, object{"name": "secrets", "mountPath": secretDir, "readOnly": true})
	}
	var arguments []string
	for _, argument := range c.arguments {
		arguments = append(arguments, strings.ReplaceAll(argument, "$", "$$")) // or Kubernetes would expand $(NAME)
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
				"name":         c.role,
				"image":        r.Image,
				"command":      list{"lockbench"},
				"args":         arguments,
				"env":          c.variables,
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
