package sim

// A heap yields values by their least key, and those with equal keys in the order of
// their arrival. Unlike container/heap it makes no indirect call and no allocation.
type heap[T any] struct {
	items    []item[T]
	arrivals uint64
}

type item[T any] struct {
	key     int64
	arrival uint64
	value   T
}

func (a *item[T]) before(b *item[T]) bool {
	return a.key < b.key || a.key == b.key && a.arrival < b.arrival
}

func (h *heap[T]) push(key int64, value T) {
	h.arrivals++
	it := item[T]{key, h.arrivals, value}
	h.items = append(h.items, it)
	i := len(h.items) - 1
	for ; i > 0 && key < h.items[(i-1)/2].key; i = (i - 1) / 2 {
		h.items[i] = h.items[(i-1)/2]
	}
	h.items[i] = it
}

func (h *heap[T]) pop() T {
	last := len(h.items) - 1
	first, it := h.items[0].value, h.items[last]
	h.items[last], h.items = item[T]{}, h.items[:last]
	if last > 0 {
		h.sink(0, it)
	}
	return first
}

func (h *heap[T]) sink(i int, it item[T]) {
	items := h.items
	for child := 2*i + 1; child < len(items); i, child = child, 2*child+1 {
		if child+1 < len(items) && items[child+1].before(&items[child]) {
			child++
		}
		if !items[child].before(&it) {
			break
		}
		items[i] = items[child]
	}
	items[i] = it
}

// filter keeps the values that keep reports true of.
func (h *heap[T]) filter(keep func(T) bool) {
	kept := h.items[:0]
	for _, it := range h.items {
		if keep(it.value) {
			kept = append(kept, it)
		}
	}
	clear(h.items[len(kept):])
	h.items = kept
	for i := len(kept)/2 - 1; i >= 0; i-- {
		h.sink(i, kept[i])
	}
}
