package sim

import "net"

type listener struct {
	socket
	backlog []*stream
}

// Listen implements simnet.Network.
func (s *simulation) Listen(network, address string) (net.Listener, error) {
	p, local, err := s.endpointFor(network, address)
	if err == nil && local.datagrams() {
		err = net.UnknownNetworkError(network)
	} else if err == nil {
		l := &listener{socket: p.newSocket()}
		if l.local, err = p.node.bind(local, l); err == nil {
			return l, nil
		}
	}
	return nil, &net.OpError{Op: "listen", Net: network, Addr: local.addr(), Err: err}
}

func (l *listener) Addr() net.Addr { return l.LocalAddr() }

func (l *listener) Accept() (net.Conn, error) {
	err := l.enter()
	if err == nil {
		err = l.await(&l.readBy, func() bool { return len(l.backlog) > 0 })
	}
	if err != nil {
		return nil, l.wrap("accept", err)
	}
	c := l.backlog[0]
	l.backlog[0], l.backlog = nil, l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	err := l.close()
	if err == nil {
		delete(l.local.node.ports, l.local)
		for _, c := range l.backlog {
			c.closed = true
			c.send(segment{kind: reset})
		}
		l.backlog = nil
	}
	return err
}
