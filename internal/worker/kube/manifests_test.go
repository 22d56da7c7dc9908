package kube_test

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
)

func TestMain(m *testing.M) { remotetest.Main(m) }

// A manifest has the fields that the tests read, of any kind of object.
type manifest struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Data map[string]string
	Spec struct {
		podSpec     `yaml:",inline"`
		Template    struct{ Spec podSpec }
		Parallelism int
		Selector    map[string]any
		Ports       []struct{ Port int }
	}
}

type podSpec struct {
	SecurityContext struct {
		RunAsUser int `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Volumes []struct {
		Name   string
		Secret struct{ Items []struct{ Key, Path string } }
	}
	Containers []struct {
		Command, Args []string
		Env           []struct {
			Name      string
			ValueFrom struct {
				SecretKeyRef struct{ Key string } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		VolumeMounts []struct {
			Name      string
			MountPath string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
}

func kube(t *testing.T, arguments ...string) *remotetest.Process {
	t.Helper()
	return remotetest.Start(t, remotetest.Command(append([]string{"kube"}, arguments...)...))
}

func decode(t *testing.T, text string) (all []manifest) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, m)
	}
}

func (m manifest) secret(t *testing.T, key string) string {
	t.Helper()
	value, err := base64.StdEncoding.DecodeString(m.Data[key])
	if err != nil || len(value) == 0 {
		t.Fatalf("the Secret has no %s: %v", key, err)
	}
	return string(value)
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// expand does to a container's arguments what a kubelet does.
func expand(arguments []string) (expanded []string) {
	for _, argument := range arguments {
		expanded = append(expanded, reference.ReplaceAllStringFunc(argument, func(found string) string {
			if found == "$$" {
				return "$"
			}
			return "A VARIABLE'S VALUE"
		}))
	}
	return expanded
}

func caFile(t *testing.T) string {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSecretsAreOnlyInTheSecretAndTextStaysText(t *testing.T) {
	const sold = "yes: $(LOCKBENCH_TOKEN) $$ #\n---\nkind: 'Pod'$"
	text := kube(t, "--workers", "3", "--image", "lockbench:1", "--name", "no",
		"--redis", "rediss://:hunter2@redis:6379", "--tls-ca", caFile(t), "--exec", "mine=adapter --password hunter2",
		"--url", "http://shop/buy?key=hunter2", "--header", "Authorization: hunter2", "--body", "hunter2",
		"--before", "reset hunter2", "--sold", sold, "--sold-out", "null", "--stock", "5").Exits(0).Stdout()
	all := decode(t, text)
	if len(all) != 4 || strings.Contains(text, "hunter2") || strings.Contains(text, "CERTIFICATE") {
		t.Fatalf("want four objects and no secret in the clear:\n%s", text)
	}
	secret, coordinator, workers := all[0], all[2].Spec.Template.Spec, all[3].Spec.Template.Spec
	if arguments := expand(coordinator.Containers[0].Args); !slices.Contains(arguments, "--sold="+sold) ||
		!slices.Contains(arguments, "--remote=3") {
		t.Errorf("the coordinator gets %q", arguments)
	}
	for key, want := range map[string]int{"LOCKBENCH_REDIS": 1, "coordinator-flags.json": 5, "worker-flags.json": 1} {
		if got := strings.Count(secret.secret(t, key), "hunter2"); got != want {
			t.Errorf("%s has %d of the secrets, want %d", key, got, want)
		}
	}
	if secret.Metadata.Name != "no" || all[3].Spec.Parallelism != 3 || len(workers.Containers[0].Env) != 1 ||
		len(workers.Volumes[1].Secret.Items) != 1 {
		t.Errorf("want the name, 3 workers, and only their own secrets for them:\n%s", text)
	}
}

func TestEveryRunHasItsOwnTokenAndCapacityIsACommand(t *testing.T) {
	common := []string{"--workers", "2", "--image", "lockbench", "--redis", "localhost:6379", "--require", "p99<1s"}
	run := kube(t, common...).Exits(0)
	run.Says("warning: in a pod, the address of --redis means that pod itself")
	first, second := decode(t,
		run.Stdout()), decode(t, kube(t, append([]string{"capacity"}, common...)...).Exits(0).Stdout())
	if first[0].secret(t, "LOCKBENCH_TOKEN") == second[0].secret(t, "LOCKBENCH_TOKEN") {
		t.Error("two runs share a token")
	}
	if arguments := second[2].Spec.Template.Spec.Containers[0].Args; arguments[0] != "capacity" {
		t.Errorf("the search's coordinator gets %q", arguments)
	}
}

func TestWhatWouldFailInTheClusterIsRefusedAtOnce(t *testing.T) {
	const good = "--workers 2 --image lockbench --redis redis:6379 "
	for arguments, want := range map[string]string{
		"--workers 2":                     "needs --workers N and --image",
		"--workers 2 --image lockbench":   "kube starts no servers: give --redis",
		good + "--strategy etcd":          "give --etcd",
		"--workers 0 --image lockbench":   "--workers: .* from 1 to 256",
		good + "--name Big_Sale":          "--name: .*lower-case",
		"--workers 2 --image https://a/b": "--image: ",
		good + "--cpu lots":               "--cpu: ",
		good + "--out run.json":           "--out would save inside a pod",
		good + "--procs 8":                "--procs and --workers",
		good + "--fault slow":             "without --workers",
		good + "--remote 2":               "give only --workers",
		good + "--clients many":           "--clients: ",
		good + "--secret-flags nothing":   "--secret-flags: open nothing",
	} {
		refused := kube(t, strings.Fields(arguments)...).Exits(2)
		refused.Says(want)
		if refused.Stdout() != "" {
			t.Errorf("%s printed manifests", arguments)
		}
	}
}
