package glob

// Overlap reports whether some string matches both patterns.
func Overlap(a, b string) bool {
	x, y := []rune(a), []rune(b)
	// rest[i][j] is the answer for x[i:] and y[j:].
	rest := make([][]bool, len(x)+1)
	for i := len(x); i >= 0; i-- {
		rest[i] = make([]bool, len(y)+1)
		for j := len(y); j >= 0; j-- {
			inX, inY := i < len(x), j < len(y)
			switch {
			case inX && x[i] == '*', inY && y[j] == '*':
				// The star ends here, or absorbs what the other pattern has next.
				rest[i][j] = inX && rest[i+1][j] || inY && rest[i][j+1]
			case inX && inY:
				rest[i][j] = (x[i] == y[j] || x[i] == '?' || y[j] == '?') && rest[i+1][j+1]
			default:
				rest[i][j] = inX == inY
			}
		}
	}
	return rest[0][0]
}
