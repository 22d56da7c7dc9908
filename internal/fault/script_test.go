package fault

import (
	"testing"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

func TestARefusalThatAFailedTryMayHaveCausedShowsNothing(t *testing.T) {
	failed := wire.Progress{Outcome: workload.Failed, Err: "connection reset"}
	refused, admitted := wire.Progress{Outcome: workload.GaveUp}, wire.Progress{Outcome: workload.Sold, Admitted: true}
	for name, c := range map[string]struct {
		server  *servers.Service
		answers []wire.Progress
		void    bool
	}{
		"refused":               {&servers.Service{Kind: strategies.Redis}, []wire.Progress{refused}, false},
		"failed, then admitted": {&servers.Service{Kind: strategies.Redis}, []wire.Progress{failed, admitted}, false},
		"failed, then refused":  {&servers.Service{Kind: strategies.Redis}, []wire.Progress{failed, refused}, true},
		"by five servers":       {&servers.Service{Kind: strategies.Redlock}, []wire.Progress{failed, refused}, true},
		"during an election":    {&servers.Service{Kind: strategies.Etcd}, []wire.Progress{failed, refused}, false},
		"with no server":        {nil, []wire.Progress{failed, refused}, false},
	} {
		news := make(chan wire.Progress, 1)
		script := Script{ctx: t.Context(), Server: c.server, News: news, Send: func(_ int, order wire.Instruction) {
			answer := c.answers[order.Buyer]
			answer.Buyer, answer.State = order.Buyer, wire.Finished
			news <- answer
		}}
		script.rival(rivalsWorker, 0)
		if (script.err != nil) != c.void {
			t.Errorf("%s: error %v", name, script.err)
		}
	}
}
