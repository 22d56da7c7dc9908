//go:build kube

package kube_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/results"
)

// The adapter grants every request, so it also shows that the verdict is measured.
const adapter = `open=sh -c 'echo "{\"ready\": true, \"protocol\": 1}"; exec sed -u -E "s/.*\"id\": ` +
	`?([0-9]+).*/{\"id\": \\1, \"ok\": true}/"'`

func TestARestrictedNamespaceCreatesThePodsAndTheirCommandsCompleteASale(t *testing.T) {
	remotetest.Need(t, "setpriv")
	network, c := remotetest.NewNetwork(t), startCluster(t)
	c.kubectl("", "run", "unrestricted", "--image=lockbench").Exits(1).Says("violates PodSecurity")

	const password = "hunter2-$(HOME)"
	arguments := []string{
		"--workers", "4", "--image", "lockbench", "--redis", "redis://:" + password + "@redis:6379",
		"--tls-ca", caFile(t), "--exec", adapter, "--strategy", "lua,open", "--hold", "5ms", "--format", "json",
	}
	c.kubectl(kube(t, arguments...).Exits(0).Stdout(), "apply", "--warnings-as-errors", "--validate=strict",
		"--filename=-").Exits(0)
	c.until("PendingPendingPendingPendingPending", "get", "pods",
		"--output=jsonpath={range .items[*]}{.status.phase}{end}")
	c.kubectl(kube(t, arguments...).Exits(0).Stdout(), "apply", "--filename=-").Exits(1).Says("immutable")

	get := func(what ...string) manifest {
		return decode(t, c.kubectl("", append([]string{"get", "--output=yaml"}, what...)...).Exits(0).Stdout())[0]
	}
	secret, service := get("secret", "lockbench"), get("service", "lockbench-coordinator")
	var pods struct{ Items []manifest }
	if err := yaml.Unmarshal([]byte(c.kubectl("", "get", "pods", "--output=yaml").Exits(0).Stdout()),
		&pods); err != nil {
		t.Fatal(err)
	}

	network.StartRedis(password)
	var coordinator *remotetest.Process
	var workers []*remotetest.Process
	for _, pod := range pods.Items {
		if p := network.Start(asKubelet(t, pod, secret, service.Metadata.Name)); selects(service, pod) {
			coordinator = p
		} else {
			workers = append(workers, p)
		}
	}
	if coordinator == nil || len(workers) != 4 {
		t.Fatalf("the Service leaves out %d of the 5 pods, want the 4 workers", len(workers))
	}
	coordinator.Says(fmt.Sprintf(`listening on \S*:%d:`, service.Spec.Ports[0].Port))
	coordinator.Exits(0)
	for _, worker := range workers {
		worker.Exits(0)
	}

	// A pod's log has both outputs. This is the filter of docs/capacity.md.
	filter := exec.Command("grep", "^[{} ]")
	filter.Stdin = strings.NewReader(coordinator.Stderr() + coordinator.Stdout())
	run := remotetest.Start(t, filter).Exits(0).Run()
	lua, open := run.Results[0], run.Results[1]
	if lua.Verdict != results.Safe || lua.Trials[0].Sold != 100 || len(lua.Trials[0].Workers) != 4 ||
		open.Verdict != results.Unsafe {
		t.Errorf("lua is %s with %d sold by %d workers, and no lock at all is %s", lua.Verdict, lua.Trials[0].Sold,
			len(lua.Trials[0].Workers), open.Verdict)
	}
	if strings.Contains(coordinator.Stderr()+coordinator.Stdout(), "hunter2") {
		t.Error("the log has the password")
	}

	c.kubectl("", "delete", "jobs,services,secrets", "--selector=app.kubernetes.io/instance=lockbench").Exits(0)
	c.until("", "get", "pods,jobs,services,secrets", "--output=name")
}

func selects(service, pod manifest) bool {
	for label, value := range service.Spec.Selector {
		if pod.Metadata.Labels[label] != value {
			return false
		}
	}
	return true
}

// asKubelet runs a pod's own command, variables, files and user. Mounts that only it
// sees stand in for the image and for the cluster's DNS.
func asKubelet(t *testing.T, pod, secret manifest, service string) *exec.Cmd {
	container, user := pod.Spec.Containers[0], fmt.Sprint(pod.Spec.SecurityContext.RunAsUser)
	quote := shellescape.Quote
	script := []string{
		"mount -t tmpfs -o mode=755 tmpfs /run", "mkdir /run/bin",
		"cp " + quote(must(os.Executable())) + " /run/bin/lockbench",
		"echo 127.0.0.1 redis " + quote(service) + " >/run/hosts", "mount --bind /run/hosts /etc/hosts",
	}
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			for _, item := range volume.Secret.Items {
				if volume.Name == mount.Name {
					source := writeFile(t, filepath.Join(t.TempDir(), item.Key), secret.secret(t, item.Key))
					script = append(
						script,
						"install -D -m 440 -g "+user+" "+quote(
							source)+" "+quote(filepath.Join(mount.MountPath, item.Path)),
					)
				}
			}
		}
	}
	script = append(script, `cd /`,
		`exec setpriv --reuid `+user+` --regid `+user+` --clear-groups --no-new-privs --bounding-set -all "$@"`)

	cmd := exec.Command(
		"unshare",
		slices.Concat([]string{"--mount", "sh", "-ec", strings.Join(script, "\n"), "sh"}, container.Command,
			expand(container.Args))...)
	cmd.Env = append(remotetest.Environment(), "PATH=/run/bin:/usr/bin:/bin")
	for _, variable := range container.Env {
		value := pod.Metadata.Labels["batch.kubernetes.io/job-completion-index"]
		if variable.Name != "JOB_COMPLETION_INDEX" { // which the Job's controller adds
			value = secret.secret(t, variable.ValueFrom.SecretKeyRef.Key)
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+value)
	}
	return cmd
}
