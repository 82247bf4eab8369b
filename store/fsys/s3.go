package fsys

import "strings"

// S3Scheme starts the Path of every object in S3. The rest is its bucket, a
// slash and its key, which is any text and must never be cleaned.
const S3Scheme = "s3://"

// CutS3 returns what follows the scheme, in any of its spellings.
func CutS3(name string) (bucketAndKey string, isS3 bool) {
	scheme, rest, _ := strings.Cut(name, "://")
	return rest, len(scheme) < len(name) && (strings.EqualFold(scheme, "s3") || strings.EqualFold(scheme, "s3a") || strings.EqualFold(scheme, "s3n"))
}

// IsS3 reports whether a name is an address in S3 and not a path.
func IsS3(name string) bool {
	_, isS3 := CutS3(name)
	return isS3
}

// S3Access is the AWS settings of whoever asks. Without keys, a node uses its
// own, and its own settings in place of those that are missing here.
type S3Access struct {
	KeyID, SecretKey, SessionToken string `cbor:",omitempty" json:"-"`
	// IsAnonymous sends requests unsigned, as public buckets allow.
	IsAnonymous      bool   `cbor:",omitempty"`
	Endpoint, Region string `cbor:",omitempty"`
	// Authorities are certificates in PEM, to be trusted in place of the system's.
	Authorities string `cbor:",omitempty"`
	MaxAttempts int    `cbor:",omitempty"`
}

// String keeps the keys out of logs and errors.
func (S3Access) String() string { return "(AWS settings)" }

// GoString is String.
func (a S3Access) GoString() string { return a.String() }
