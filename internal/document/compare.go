package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// The numbers that YAML and TOML have and JSON lacks.
const (
	Infinity         = "inf"
	NegativeInfinity = "-inf"
	NotANumber       = "nan"
)

// IsFinite reports whether the number v can be written as JSON.
func (v *Value) IsFinite() bool {
	return v.text != Infinity && v.text != NegativeInfinity && v.text != NotANumber
}

// IsEmpty reports whether v is null, false, zero, "" or [].
func (v *Value) IsEmpty() bool {
	switch v.kind {
	case Null:
		return true
	case Bool:
		return v.text == "false"
	case Number:
		return canonicalNumber(v.text) == "0"
	case String:
		return v.text == ""
	case List:
		return len(v.Items()) == 0
	default:
		return false
	}
}

// Equal reports whether a and b mean the same, whatever their spelling and the
// order of their keys.
func Equal(a, b *Value) bool {
	return a == b || a.kind == b.kind && a.Identity() == b.Identity()
}

// Identity returns a string that two values share exactly if they are Equal.
func (v *Value) Identity() string { return string(v.appendIdentity(nil)) }

func (v *Value) appendIdentity(out []byte) []byte {
	out = append(out, byte(v.kind))
	if tag := v.ApplicationTag(); tag != "" {
		out = appendCounted(append(out, '!'), tag)
	}
	switch v.kind {
	case Number:
		out = appendCounted(out, canonicalNumber(v.text))
	case List:
		for _, item := range v.Items() {
			out = item.appendIdentity(out)
		}
	case Map:
		sorted := slices.Clone(v.Members())
		slices.SortFunc(sorted, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		for _, member := range sorted {
			out = member.Value.appendIdentity(appendCounted(out, member.Key))
		}
	default:
		out = appendCounted(out, v.text)
	}
	return append(out, ';')
}

func appendCounted(out []byte, text string) []byte {
	out = strconv.AppendInt(out, int64(len(text)), 10)
	return append(append(out, ':'), text...)
}

// canonicalNumber gives equal numbers one form, significant digits and an
// exponent. It works on the text, so it neither rounds 20-digit integers nor
// computes 1e999999999.
func canonicalNumber(text string) string {
	unsigned := strings.TrimPrefix(text, "-")
	mantissa, exponent, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return "0"
	}
	significant := strings.TrimRight(digits, "0")
	return text[:len(text)-len(unsigned)] + significant + "e" + addToInteger(exponent, int64(len(digits)-len(significant)-len(fraction)))
}

// addToInteger adds a small number to a decimal of any length, in linear time.
func addToInteger(decimal string, carry int64) string {
	if small, err := strconv.ParseInt(cmp.Or(decimal, "0"), 10, 62); err == nil {
		return strconv.FormatInt(small+carry, 10)
	}
	sign := ""
	if decimal[0] == '-' {
		sign, carry = "-", -carry
	}
	digits := []byte("0" + strings.TrimLeft(decimal, "+-"))
	for i := len(digits) - 1; i >= 0 && carry != 0; i-- {
		sum := int64(digits[i]-'0') + carry
		digit := (sum%10 + 10) % 10
		digits[i], carry = byte('0'+digit), (sum-digit)/10
	}
	return sign + strings.TrimLeft(string(digits), "0")
}
