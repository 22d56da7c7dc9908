package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/internal/conn/zkconn"
)

func startZooKeeper(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	service, err := startEnsemble(zookeeperRecipe)(ctx, options, breakages)
	if err != nil || len(breakages) > 0 {
		return service, err
	}
	if err := warmZooKeeper(ctx, service.Addresses); err != nil {
		service.Close()
		return nil, fmt.Errorf("ZooKeeper failed just after it started: %w", err)
	}
	return service, nil
}

// Together these pass the 200 calls after which a JVM compiles a method.
const (
	warmUpClients = 32
	warmUpRounds  = 10
)

// warmZooKeeper sends the requests of a lock, or the first trial would measure
// the JVM's interpreter.
func warmZooKeeper(ctx context.Context, hosts []string) error {
	conn, err := zkconn.Open(ctx, hostlist.List{Hosts: hosts}, time.Minute)
	if err != nil {
		return err
	}
	defer conn.Close()
	round := func() error {
		node, err := conn.Create("/warm-up-", nil, zk.FlagEphemeralSequential, conn.ACL)
		if err != nil {
			return err
		}
		_, _, listErr := conn.Children("/")
		_, _, _, watchErr := conn.GetW(node)
		_, _, existsErr := conn.Exists(node)
		return errors.Join(listErr, watchErr, existsErr, conn.Delete(node, -1))
	}
	return onEach(make([]int, warmUpClients), func(int) (err error) {
		for i := 0; i < warmUpRounds && err == nil; i++ {
			err = bounded.Call(ctx, round)
		}
		return err
	})
}

// An installedZooKeeper is run by java itself: zkServer.sh would open JMX ports
// on every interface and write to the system's folders.
type installedZooKeeper struct {
	java      string
	classPath []string
}

func findZooKeeper() (installedZooKeeper, error) {
	classPath, found := findZooKeeperJars()
	if !found {
		return installedZooKeeper{}, NotAtHand("ZooKeeper is not installed: install it (apt install zookeeper, brew install zookeeper), set ZOOKEEPER_HOME to an unpacked release, or give --zookeeper host:port")
	}
	// Homebrew keeps its Java off the PATH, where macOS has a java that only asks for one.
	names := []string{"/opt/homebrew/opt/openjdk/bin/java", "/usr/local/opt/openjdk/bin/java", "java"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		names = slices.Insert(names, 0, filepath.Join(home, "bin", "java"))
	}
	java, found := findProgram(names)
	if !found {
		return installedZooKeeper{}, NotAtHand("ZooKeeper needs Java: put java on PATH or set JAVA_HOME, or give --zookeeper host:port")
	}
	return installedZooKeeper{java, classPath}, nil
}

func findZooKeeperJars() (classPath []string, found bool) {
	var homes []string
	if home := os.Getenv("ZOOKEEPER_HOME"); home != "" {
		homes = append(homes, home)
	}
	if script, found := findProgram([]string{"zkServer.sh", "zkServer"}); found {
		if script, err := filepath.EvalSymlinks(script); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(script)))
		}
	}
	for _, home := range homes {
		for _, folder := range []string{"lib", "libexec/lib", "libexec"} { // Apache's layout, and Homebrew's two
			if jar, found := findProgram(nil, filepath.Join(home, folder, "zookeeper-[0-9]*.jar")); found {
				folder, err := filepath.Abs(filepath.Dir(jar))
				return []string{filepath.Join(folder, "*")}, err == nil
			}
		}
	}
	// Debian's jar names its own dependencies, but no logger.
	jar, found := findProgram(nil, "/usr/share/java/zookeeper.jar")
	return []string{jar, "/usr/share/java/slf4j-simple.jar"}, found
}

// A short tick lets sessions expire on time. The limits between members are
// counted in ticks, and come to Debian's 20 s and 10 s. Every client comes from one
// address, and a check has more of them than the default of 60.
const zookeeperSettings = `tickTime=100
initLimit=200
syncLimit=100
minSessionTimeout=1000
maxSessionTimeout=86400000
maxClientCnxns=200
clientPortAddress=127.0.0.1
admin.enableServer=false
4lw.commands.whitelist=srvr,conf,cons
`

// Without this, the logger of Apache's releases prints every request.
const zookeeperLogback = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%msg %ex{1}%n</pattern></encoder></appender>
  <root level="ERROR"><appender-ref ref="out"/></root>
</configuration>
`

func (z installedZooKeeper) command(n *node) (*exec.Cmd, error) {
	var settings strings.Builder
	// A relative path needs no escaping, and its name tells this server from any other.
	fmt.Fprintf(&settings, "%sclientPort=%d\ndataDir=../%s\n", zookeeperSettings, n.port, filepath.Base(n.dir))
	if len(n.peers) > 1 {
		for i, peer := range n.peers {
			fmt.Fprintf(&settings, "server.%d=%s:%d\n", i+1, loopback(peer.peerPort), peer.electionPort)
		}
	}
	for name, text := range map[string]string{"zoo.cfg": settings.String(), "myid": strconv.Itoa(slices.Index(n.peers, n) + 1), "logback.xml": zookeeperLogback} {
		if err := os.WriteFile(n.path(name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(z.java,
		"-Xms32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Dzookeeper.jmx.log4j.disable=true",
		"-Dlogback.configurationFile=logback.xml", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", strings.Join(z.classPath, string(os.PathListSeparator)),
		"org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg")
	cmd.Dir, cmd.Env = n.dir, serverEnvironment()
	return cmd, nil
}

func zookeeperServes(ctx context.Context, n *node) (leads bool, _ error) {
	mode := askZooKeeper(ctx, n.host(), "srvr").field("Mode:")
	if mode == "" {
		return false, errors.New("it is not serving requests")
	}
	if !strings.Contains(askZooKeeper(ctx, n.host(), "conf").field("dataDir="), filepath.Base(n.dir)) {
		return false, errPortTaken
	}
	return mode != "follower", nil
}

func zookeeperRecipe() (recipe, error) {
	installed, err := findZooKeeper()
	return recipe{
		command: installed.command,
		serves:  zookeeperServes,
		connect: func(ctx context.Context, nodes []*node) (*Service, error) {
			service, err := connectZooKeeper(ctx, hostlist.List{Hosts: hostsOf(nodes)})
			if err == nil {
				service.Info.Durable, service.Info.Durability = new(true), "forceSync=yes"
			}
			return service, err
		},
	}, err
}
