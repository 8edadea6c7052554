package resolve

// MountAccounts returns the globs of the service accounts that may mount the object, which must not be modified.
func (d *Definition) MountAccounts() []string {
	if d.spec.Mount == nil {
		return nil
	}
	return d.spec.Mount.ServiceAccounts
}
