package decision

// Evidence is what says, beyond its marks, that an object is a definition's to delete. Anyone who may patch
// the object can write the marks.
type Evidence struct {
	// Proven says that it has a keyed proof, or its definition as an owner.
	Proven bool
	// Adopted says that the definition asks for whatever has the name.
	Adopted bool
	// Retained says that the definition gives its copies neither a proof nor an owner.
	Retained bool
}

// MayTakeUpImmutable is for an immutable object where the definition writes none. Even a write that changes
// no content adds a proof or an owner, after which content that no patch can change could be replaced.
func (e Evidence) MayTakeUpImmutable() bool { return e.Proven || e.Adopted }

// MayReplace reports whether the object may be deleted and created again, to change an immutable field.
func (e Evidence) MayReplace() bool { return e.Proven || e.Adopted || e.Retained }
