package arch

// FenceReleases is the rare party's side of a handshake in which the frequent one
// calls StoreRelease and then loads. Where that store is a fence it costs nothing.
func FenceReleases() {
	if storesAreOrdered {
		FenceAll()
	}
}
