package mark

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"io"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Key makes keyed marks. Without it, nobody can forge one, or check guessed content against one.
// Marks are stored on copies, so what it returns must never change.
type Key struct {
	secret []byte
	cipher cipher.AEAD
}

// NewKey derives a key from the server's hash key.
func NewKey(hashKey []byte) *Key {
	k := &Key{secret: (&Key{secret: hashKey}).sum("marks")}
	// Neither fails for a key of this length.
	block, err := aes.NewCipher(k.sum("cipher"))
	utilruntime.Must(err)
	k.cipher, err = cipher.NewGCM(block)
	utilruntime.Must(err)
	return k
}

// sum puts each length before its text, so that ("ab", "c") and ("a", "bc") differ.
func (k *Key) sum(parts ...string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		_, _ = io.WriteString(mac, part) // A hash never fails.
	}
	return mac.Sum(nil)
}

// Digest is valid as the value of a label. Its purpose keeps one kind of mark from passing for another.
func (k *Key) Digest(purpose string, parts ...string) string {
	const digestBytes = 16
	return hex.EncodeToString(k.sum(append([]string{"digest", purpose}, parts...)...)[:digestBytes])
}

// Seal encrypts a text for one object. Equal input gives equal output, so that a copy is not written for nothing.
func (k *Key) Seal(object string, text []byte) string {
	nonce := k.sum("nonce", object, string(text))[:k.cipher.NonceSize()]
	return base64.RawStdEncoding.EncodeToString(k.cipher.Seal(nonce, nonce, text, []byte(object)))
}

// Open returns false for what this key did not seal for this object.
func (k *Key) Open(object, sealed string) ([]byte, bool) {
	raw, err := base64.RawStdEncoding.DecodeString(sealed)
	size := k.cipher.NonceSize()
	if err != nil || len(raw) < size {
		return nil, false
	}
	text, err := k.cipher.Open(nil, raw[:size], raw[size:], []byte(object))
	return text, err == nil
}
