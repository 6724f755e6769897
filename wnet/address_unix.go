//go:build unix

package wnet

import (
	"net"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// addressOf converts an address from the kernel.
func addressOf(network string, sa syscall.Sockaddr) net.Addr {
	var a net.TCPAddr
	switch sa := sa.(type) {
	case *syscall.SockaddrInet4:
		a = net.TCPAddr{IP: sa.Addr[:], Port: sa.Port}
	case *syscall.SockaddrInet6:
		a = net.TCPAddr{IP: sa.Addr[:], Port: sa.Port, Zone: zoneName(sa.ZoneId)}
	case *syscall.SockaddrUnix:
		return &net.UnixAddr{Name: sa.Name, Net: network}
	default:
		return &net.UnixAddr{Net: network}
	}
	if network == "udp" {
		return (*net.UDPAddr)(&a)
	}
	return &a
}

// A packedAddr is a TCP peer's address in a third of the space of a net.TCPAddr.
type packedAddr struct {
	ip     [net.IPv6len]byte
	zone   uint32
	port   uint16
	length uint8 // of ip
}

// peerOf is addressOf for an accepted connection.
func peerOf(network string, sa syscall.Sockaddr) net.Addr {
	switch sa := sa.(type) {
	case *syscall.SockaddrInet4:
		a := &packedAddr{port: uint16(sa.Port), length: net.IPv4len}
		copy(a.ip[:], sa.Addr[:])
		return a
	case *syscall.SockaddrInet6:
		return &packedAddr{sa.Addr, sa.ZoneId, uint16(sa.Port), net.IPv6len}
	}
	return addressOf(network, sa)
}

func (a *packedAddr) unpack() *net.TCPAddr {
	return &net.TCPAddr{IP: slices.Clone(a.ip[:a.length]), Port: int(a.port), Zone: zoneName(a.zone)}
}

func (a *packedAddr) Network() string { return "tcp" }
func (a *packedAddr) String() string  { return a.unpack().String() }

// sockaddrOf converts the address of a datagram for a socket of that network.
func sockaddrOf(to net.Addr, network string, inet6 bool) (syscall.Sockaddr, error) {
	if a, ok := to.(*net.UnixAddr); ok && a != nil && network == "unixgram" {
		return &syscall.SockaddrUnix{Name: a.Name}, nil
	}
	a, ok := to.(*net.UDPAddr)
	if !ok || a == nil || network != "udp" {
		return nil, syscall.EINVAL
	}
	anywhere := len(a.IP) == 0 || a.IP.Equal(net.IPv4zero)
	switch {
	case inet6 && anywhere:
		return &syscall.SockaddrInet6{Port: a.Port}, nil
	case anywhere:
		return &syscall.SockaddrInet4{Port: a.Port}, nil
	case inet6 && a.IP.To16() != nil:
		return &syscall.SockaddrInet6{Addr: [16]byte(a.IP.To16()), Port: a.Port, ZoneId: zoneIndex(a.Zone)}, nil
	case a.IP.To4() != nil:
		return &syscall.SockaddrInet4{Addr: [4]byte(a.IP.To4()), Port: a.Port}, nil
	}
	return nil, &net.AddrError{Err: "address is not of the socket's family", Addr: a.IP.String()}
}

// zones remembers interfaces by name and by index, since asking lists them all.
var zones sync.Map

func zoneName(index uint32) string {
	if index == 0 {
		return ""
	}
	if name, ok := zones.Load(index); ok {
		return name.(string)
	}
	ifc, err := net.InterfaceByIndex(int(index))
	if err != nil {
		return strconv.Itoa(int(index))
	}
	rememberZone(ifc)
	return ifc.Name
}

func zoneIndex(name string) uint32 {
	if name == "" {
		return 0
	}
	if index, ok := zones.Load(name); ok {
		return index.(uint32)
	}
	ifc, err := net.InterfaceByName(name)
	if err != nil {
		index, _ := strconv.ParseUint(name, 10, 32)
		return uint32(index)
	}
	rememberZone(ifc)
	return uint32(ifc.Index)
}

func rememberZone(ifc *net.Interface) {
	zones.Store(ifc.Name, uint32(ifc.Index))
	zones.Store(uint32(ifc.Index), ifc.Name)
}
