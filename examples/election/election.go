package main

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"net"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
)

// This file is Raft's leader election over UDP. It would run on a real network too.

const heartbeat = 50 * time.Millisecond

type kind uint8

const (
	request kind = iota
	vote
	beat
)

type message struct {
	Kind kind
	From uint8
	Term uint32
}

// A disk is what a server remembers through a crash.
type disk struct {
	term  uint32
	voted bool
}

type server struct {
	id      uint8
	peers   []net.Addr // of all servers, by id
	conn    net.PacketConn
	disk    *disk
	elected func(term uint32)
	fixed   bool

	votes   uint // a bit for each voter; 0 unless it is a candidate
	leading bool
	wake    time.Time
}

func (s *server) run() error {
	s.wait()
	for buf := make([]byte, 16); ; {
		s.conn.SetReadDeadline(s.wake)
		n, _, err := s.conn.ReadFrom(buf)
		var m message
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.timeOut()
		} else if err != nil {
			return err
		} else if _, err := binary.Decode(buf[:n], binary.BigEndian, &m); err == nil && int(m.From) < len(s.peers) {
			s.receive(m)
		}
	}
}

// wait puts off the next election.
func (s *server) wait() {
	s.wake = weft.Now().Add(3*heartbeat + time.Duration(sim.Rand().Int64N(int64(3*heartbeat))))
}

func (s *server) timeOut() {
	if s.leading {
		s.broadcast(beat)
		s.wake = weft.Now().Add(heartbeat)
		return
	}
	s.disk.term++
	s.disk.voted, s.votes = true, 1<<s.id
	sim.Logf("stands in term %d", s.disk.term)
	s.broadcast(request)
	s.wait()
}

func (s *server) receive(m message) {
	if m.Term > s.disk.term {
		*s.disk, s.votes, s.leading = disk{term: m.Term}, 0, false
	}
	current := m.Term == s.disk.term
	switch {
	case m.Kind == request && current && !s.disk.voted:
		s.disk.voted = true
		s.send(vote, m.From)
		s.wait()
	case m.Kind == beat && current:
		s.votes = 0
		s.wait()
	case m.Kind == vote && s.votes != 0 && (current || !s.fixed): // the bug: a vote can arrive a term late
		sim.Logf("counts the vote of s%d, cast in term %d", m.From, m.Term)
		if s.votes |= 1 << m.From; bits.OnesCount(s.votes) > len(s.peers)/2 {
			s.votes, s.leading = 0, true
			s.elected(s.disk.term)
			s.timeOut()
		}
	}
}

func (s *server) broadcast(k kind) {
	for id := range uint8(len(s.peers)) {
		if id != s.id {
			s.send(k, id)
		}
	}
}

// send may lose the message, as the network may.
func (s *server) send(k kind, to uint8) {
	packet, _ := binary.Append(nil, binary.BigEndian, message{k, s.id, s.disk.term})
	s.conn.WriteTo(packet, s.peers[to])
}
