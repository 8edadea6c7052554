package store

import (
	"fmt"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Version is a resourceVersion: a 34-bit tick, a flag, and 28 low bits.
//
// In an object's version the flag is clear, and the low bits are its table's random tag, so only that table
// can look it up. Lists, bookmarks and continue tokens have a cursor instead: the flag is set, and the low
// bits are a digest of the content, so any replica that has had the same content can continue from it.
type Version int64

const (
	tickLength = 50 * time.Millisecond
	lowBits    = 28
	lowMask    = 1<<lowBits - 1
	cursorFlag = 1 << lowBits
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// tick counts tickLengths since the epoch. It starts at one, which keeps versions positive.
type tick int64

func tickAt(moment time.Time) tick { return max(1, tick(moment.Sub(epoch)/tickLength)) }

func (t tick) start() time.Time { return epoch.Add(time.Duration(t) * tickLength) }

func objectVersion(at tick, tag uint64) Version {
	return Version(at)<<(lowBits+1) | Version(tag&lowMask)
}

func cursorVersion(at tick, digest uint64) Version {
	return objectVersion(at, shorten(digest)) | cursorFlag
}

// shorten takes a digest's high bits, since the low bits of a product are too often zero.
func shorten(digest uint64) uint64 { return digest >> (64 - lowBits) }

func (v Version) tick() tick { return tick(v >> (lowBits + 1)) }

func (v Version) isCursor() bool { return v&cursorFlag != 0 }

// hasLowBits reports whether the version holds this tag or digest.
func (v Version) hasLowBits(value uint64) bool { return v&lowMask == Version(value&lowMask) }

func (v Version) String() string { return strconv.FormatInt(int64(v), 10) }

// parseVersion reads a client's resourceVersion. Zero stands for none.
func parseVersion(text string) (Version, error) {
	if text == "" {
		return 0, nil
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resourceVersion %.40q: it must be one that this API returned", text))
	}
	return Version(number), nil
}
