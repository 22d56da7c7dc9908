//go:build kube

package kube_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// A cluster is a real control plane on loopback, with no nodes.
type cluster struct {
	t          *testing.T
	kubeconfig string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func startCluster(t *testing.T) cluster {
	remotetest.Need(t, "kube-apiserver", "kube-controller-manager", "kubectl")
	etcd, dir, token := servertest.Start(t, strategies.Etcd).Addresses[0], t.TempDir(), rand.Text()
	private := x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))
	encoded := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: private})
	key := writeFile(t, filepath.Join(dir, "accounts.key"), string(encoded))
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	port := free.Addr().(*net.TCPAddr).Port
	_ = free.Close()

	remotetest.Start(
		t,
		exec.Command("kube-apiserver", "--etcd-servers=http://"+strings.TrimPrefix(etcd, "http://"), "--cert-dir="+dir,
			"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
			fmt.Sprint("--secure-port=", port), "--service-cluster-ip-range=10.96.0.0/24", "--authorization-mode=RBAC",
			"--token-auth-file="+writeFile(t, filepath.Join(dir, "tokens.csv"), token+",admin,1,system:masters\n"),
			"--service-account-key-file="+key, "--service-account-signing-key-file="+key,
			"--service-account-issuer=test"),
	).Says("Serving securely")
	config := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test",
			"cluster": {"server": "https://127.0.0.1:%d", "certificate-authority": "apiserver.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "sale"}}]}`,
		port, token)
	c := cluster{t, writeFile(t, filepath.Join(dir, "kubeconfig"), config)}
	c.until("ok", "get", "--raw=/readyz")
	remotetest.Start(
		t,
		exec.Command("kube-controller-manager", "--kubeconfig="+c.kubeconfig, "--secure-port=0", "--leader-elect=false",
			"--controllers=job-controller,serviceaccount-controller,garbage-collector-controller"),
	)

	c.kubectl("", "create", "namespace", "sale").Exits(0)
	c.kubectl("", "label", "namespace", "sale", "pod-security.kubernetes.io/enforce=restricted",
		"pod-security.kubernetes.io/warn=restricted").Exits(0)
	c.until("serviceaccount/default\n", "get", "serviceaccounts", "--output=name")
	return c
}

func (c cluster) kubectl(input string, arguments ...string) *remotetest.Process {
	cmd := exec.Command(
		"kubectl",
		append([]string{"--kubeconfig=" + c.kubeconfig, "--cache-dir=" + filepath.Dir(c.kubeconfig)}, arguments...)...)
	cmd.Stdin = strings.NewReader(input)
	return remotetest.Start(c.t, cmd)
}

// until asks again and again, since kubectl wait cannot wait for a server or a count.
func (c cluster) until(want string, arguments ...string) {
	c.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		asked := c.kubectl("", arguments...)
		if asked.Err() == nil && asked.Stdout() == want {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("kubectl %s gives %q, want %q\n%s", arguments, asked.Stdout(), want, asked.Stderr())
		}
	}
}
