//go:build linux && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

package arch

func gateAddresses() (resume, suspend uintptr)

func init() { gateCode.resume, gateCode.suspend = gateAddresses() }
