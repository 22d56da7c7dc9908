package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/internal/conn/zkconn"
)

// findZooKeeper has java itself run it: zkServer.sh would open JMX ports
// on every interface and write to the system's folders.
func findZooKeeper() (recipe, error) {
	classPath := findZooKeeperJars()
	if classPath == "" {
		return recipe{}, NotAtHand("ZooKeeper is not installed: install it (apt install zookeeper, brew install " +
			"zookeeper), set ZOOKEEPER_HOME to an unpacked release, or give --zookeeper host:port")
	}
	// Homebrew keeps its Java off the PATH, where macOS has a java that only asks for one.
	names := []string{"/opt/homebrew/opt/openjdk/bin/java", "/usr/local/opt/openjdk/bin/java", "java"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		names = slices.Insert(names, 0, filepath.Join(home, "bin", "java"))
	}
	java := findProgram(names...)
	if java == "" {
		return recipe{}, NotAtHand(
			"ZooKeeper needs Java: put java on PATH or set JAVA_HOME, or give --zookeeper host:port")
	}
	command := func(n *node) (*exec.Cmd, error) {
		// In the plain locale Java cannot read a path that is not ASCII.
		return n.run("LC_ALL="+os.Getenv("LC_ALL"), java,
			"-Xms32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Djava.net.preferIPv4Stack=true", "-Dzookeeper.jmx.log4j.disable=true",
			"-Dlogback.configurationFile=logback.xml", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
			"-cp", classPath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg",
		), configureZooKeeper(n)
	}
	return recipe{command: command, serves: zookeeperServes}, nil
}

// findZooKeeperJars returns a class path, or "".
func findZooKeeperJars() string {
	var homes []string
	if home := os.Getenv("ZOOKEEPER_HOME"); home != "" {
		homes = append(homes, home)
	}
	if script := findProgram("zkServer.sh", "zkServer"); script != "" {
		script, _ = filepath.EvalSymlinks(script) // it has just been found
		homes = append(homes, filepath.Dir(filepath.Dir(script)))
	}
	for _, home := range homes {
		for _, folder := range []string{"lib", "libexec/lib", "libexec"} { // Apache's layout, and Homebrew's two
			folder, _ = filepath.Abs(filepath.Join(home, folder))
			if findProgram(filepath.Join(folder, "zookeeper-[0-9]*.jar")) != "" {
				return filepath.Join(folder, "*")
			}
		}
	}
	// Debian's jar names its own dependencies, but no logger.
	if jar := findProgram("/usr/share/java/zookeeper.jar"); jar != "" {
		return jar + ":/usr/share/java/slf4j-simple.jar"
	}
	return ""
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
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%msg %ex{1}%n</pattern></encoder>
  </appender>
  <root level="ERROR"><appender-ref ref="out"/></root>
</configuration>
`

func configureZooKeeper(n *node) error {
	// A relative path needs no escaping, and its name tells this server from any other.
	settings := fmt.Sprintf("%sclientPort=%s\ndataDir=../%s\n", zookeeperSettings, n.port, n.name())
	peers := *n.peers
	for i, peer := range peers {
		if len(peers) > 1 {
			settings += fmt.Sprintf("server.%d=%s:%s\n", i+1, loopback(peer.peerPort), peer.electionPort)
		}
	}
	id := strconv.Itoa(slices.Index(peers, n) + 1)
	return cmp.Or(n.write("zoo.cfg", settings), n.write("myid", id), n.write("logback.xml", zookeeperLogback))
}

func zookeeperServes(ctx context.Context, n *node) (leads bool, _ error) {
	mode := askZooKeeperFor(ctx, n.Address, "srvr", `Mode: *(\w+)`)
	if mode == "" {
		return false, errors.New("it is not serving requests")
	}
	if !strings.Contains(askZooKeeperFor(ctx, n.Address, "conf", "dataDir=(.*)"), n.name()) {
		return false, errPortTaken
	}
	return mode != "follower", nil
}

// Together these pass the 200 calls after which a JVM compiles a method.
const (
	warmUpClients = 32
	warmUpRounds  = 10
)

// warmZooKeeper sends the requests of a lock, or the first trial would measure
// the JVM's interpreter.
func warmZooKeeper(ctx context.Context, hosts []string) error {
	conn, err := zkconn.Open(ctx, hostlist.List{Hosts: hosts}, zookeeperSession)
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
