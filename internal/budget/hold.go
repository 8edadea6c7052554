package budget

// Hold is one thing's entry in a ledger. It must be released.
type Hold struct {
	ledger *Ledger
	retry  func() bool

	// The ledger's lock guards these. wanted is what it last asked for in vain.
	namespace string
	cost      Cost
	wanted    int64
	// isNew is false from when something that is served has depended on it.
	isNew bool
}

// NewHold returns an empty hold. After a refusal, retry is called whenever there seems to be room, with no lock
// held, until the hold is set or released. It returns false if it does not want the room.
func (l *Ledger) NewHold(namespace string, retry func() bool) *Hold {
	return &Hold{ledger: l, namespace: namespace, retry: retry, isNew: true}
}

// Set replaces the hold's cost. isNew says that nothing that is served depends on it yet. If there
// is no room, the error has ErrNoRoom, the hold is left empty, and the caller must let go of what it was for.
func (h *Hold) Set(cost Cost, isNew bool) error {
	l := h.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	totalBefore, namespaceBefore := l.total, l.namespaces[h.namespace]
	h.isNew = h.isNew && isNew
	h.replace(cost)
	if l.total <= totalBefore && l.namespaces[h.namespace] <= namespaceBefore {
		delete(l.waiting, h)
		return nil
	}
	err := l.limits.refusal(l.demandOf(h))
	if err != nil {
		h.wait(cost)
	} else {
		delete(l.waiting, h)
	}
	return err
}

// Adopt makes the hold the administrator's.
func (h *Hold) Adopt() {
	l := h.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.namespace != "" {
		l.count(h.namespace, h.cost, -1)
		h.namespace = ""
		l.count("", h.cost, 1)
	}
}

// Wait empties the hold, and has it retried as if a cost had been refused.
func (h *Hold) Wait(cost Cost) {
	h.ledger.mu.Lock()
	defer h.ledger.mu.Unlock()
	h.wait(cost)
}

// Release empties the hold, and ends its retries. It accepts nil.
func (h *Hold) Release() {
	if h == nil {
		return
	}
	h.ledger.mu.Lock()
	defer h.ledger.mu.Unlock()
	h.replace(Cost{})
	delete(h.ledger.waiting, h)
}

func (h *Hold) wait(cost Cost) {
	h.replace(Cost{})
	h.wanted = cost.Total()
	if l := h.ledger; l.waiting[h] == 0 {
		l.refusals++
		l.waiting[h] = l.refusals
	}
}

func (h *Hold) replace(cost Cost) {
	h.ledger.count(h.namespace, cost, 1)
	h.ledger.count(h.namespace, h.cost, -1)
	h.cost = cost
}
