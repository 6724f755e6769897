package arch

import "runtime"

// On a real arm64 a load never overtakes an atomic store, but under QEMU it does. So
// wherever two parties each store and then load what the other stored, weft stores
// with Swap, which is a fence there too, or else uses FenceReleases.
const mayBeEmulated = runtime.GOARCH == "arm64" && runtime.GOOS == "linux"

// FenceReleases is the rare party's side of a handshake in which the frequent one
// calls StoreRelease and then loads. Where that store is a fence it costs nothing.
func FenceReleases() {
	if storesAreOrdered || mayBeEmulated {
		FenceAll()
	}
}
