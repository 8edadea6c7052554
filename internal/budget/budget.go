package budget

const (
	// freeMetadata is what the server keeps of any stored object without asking for room. Few real objects have more.
	freeMetadata         = 4 << 10
	metadataPerNamespace = 8 << 20
)

// MetadataCost is what Metadata is charged for an object of which this many bytes are kept.
func MetadataCost(bytes int) int64 { return int64(max(0, bytes-freeMetadata)) }

// Budget divides a replica's memory. What it leaves is for merging, the history, and garbage.
type Budget struct {
	// Objects is for Projections, sources and results.
	Objects *Ledger
	// Metadata is for Shares, and for the labels and annotations of every object that could be a source.
	Metadata *Ledger
	// Requests is for the requests that are under way, in bytes.
	Requests int64
}

// New divides a limit in bytes. perNamespace is one namespace's most of Objects, up to half of it.
func New(limit, perNamespace int64) Budget {
	return Budget{
		Objects:  NewLedger(Limits{Server: limit / 4, Namespace: min(perNamespace, limit/8)}),
		Metadata: NewLedger(Limits{Server: limit / 32, Namespace: metadataPerNamespace}),
		Requests: limit / 4,
	}
}
