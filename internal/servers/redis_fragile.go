package servers

import "context"

func fragileRedis(context.Context, Options, Breakage) (*Service, error) {
	return nil, NotAtHand("server faults are not available")
}

func fragileRedlock(context.Context, Options, Breakage) (*Service, error) {
	return nil, NotAtHand("server faults are not available")
}
