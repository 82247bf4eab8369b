package chaos

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// contestedNames are what the clients fight over, within a group's folder. They
// lie in two folders, so that a rename may or may not span shards.
var contestedNames = [...]string{"left/a", "left/b", "right/a", "right/b"}

type verb string

const (
	create    verb = "create"
	overwrite verb = "overwrite"
	extend    verb = "append"
	rename    verb = "rename"
	remove    verb = "delete"
	get       verb = "get"
	// look is what a listing says of one name.
	look verb = "list"
)

// request names its files by their places in contestedNames.
type request struct {
	verb     verb
	name, to int
	piece    piece
}

func (r request) String() string {
	switch text := fmt.Sprint(r.verb, " ", contestedNames[r.name]); r.verb {
	case create, overwrite, extend:
		return fmt.Sprint(text, " ", r.piece)
	case rename:
		return text + " " + contestedNames[r.to]
	default:
		return text
	}
}

// file is a file as the model knows it. The zero value is an absent one.
type file struct {
	pieces string
	size   int64
}

func (f file) with(pieces ...piece) file {
	for _, p := range pieces {
		f = file{strings.TrimSpace(fmt.Sprint(f.pieces, " ", p)), f.size + int64(p.size())}
	}
	return f
}

// reply has only the size of a file that was listed.
type reply struct {
	file file
	err  error
}

func (r reply) String() string {
	if r.err != nil {
		return r.err.Error()
	}
	return fmt.Sprintf("%d bytes [%s]", r.file.size, r.file.pieces)
}

// tellsNothing is true of a request that changed nothing and learned nothing.
func tellsNothing(r request, got reply) bool {
	mayHaveWritten := isInDoubt(got.err) && r.verb != get && r.verb != look
	return got.err != nil && !mayHaveWritten && !errors.Is(got.err, fs.ErrExist) && !errors.Is(got.err, fs.ErrNotExist)
}

type files [len(contestedNames)]file

// step is promise 2 on one machine: each request takes effect at one moment. One
// whose outcome is unknown may do so after all others, which is as good as never.
func (f files) step(r request, got reply) (isPossible bool, next files) {
	exists := f[r.name] != file{}
	inTheWay := r.verb == create && exists || r.verb == rename && f[r.to] != file{}
	missing := !exists && !slices.Contains([]verb{create, overwrite, extend}, r.verb)
	switch {
	case isInDoubt(got.err):
		if inTheWay || missing {
			return true, f
		}
	case errors.Is(got.err, fs.ErrExist):
		return inTheWay, f
	case errors.Is(got.err, fs.ErrNotExist):
		return missing, f
	case inTheWay || missing:
		return false, f
	}
	switch r.verb {
	case get:
		return got.file == f[r.name], f
	case look:
		return got.file.size == f[r.name].size, f
	case create, overwrite:
		f[r.name] = file{}.with(r.piece)
	case extend:
		f[r.name] = f[r.name].with(r.piece)
	case rename:
		f[r.to], f[r.name] = f[r.name], file{}
	case remove:
		f[r.name] = file{}
	}
	return true, f
}

// state is the files, and for each the gets that have yet to see its last piece.
type state struct {
	files  files
	unread [len(contestedNames)]int
}

// modelFor is files.step, made to see dead ends at once. Otherwise the search places
// a slow write too early, finds out a hundred operations later, and tries every
// other order of those first. It only adds conditions that any true order meets,
// since each piece is written once.
func modelFor(history []porcupine.Operation) porcupine.Model {
	readers := map[string]int{}
	for _, operation := range history {
		for p := range strings.FieldsSeq(operation.Output.(reply).file.pieces) {
			readers[p]++
		}
	}
	step := func(s state, r request, got reply) (bool, state) {
		isPossible, next := s.files.step(r, got)
		unread, changed := &s.unread[r.name], next != s.files
		switch s.files = next; {
		case r.verb == get && got.err == nil:
			*unread--
		case !changed:
		case r.verb == rename:
			s.unread[r.to], *unread = *unread, 0
		case r.verb == remove:
			isPossible = isPossible && *unread == 0
		default:
			// Whoever has yet to see the old file must see it with this piece appended.
			wanted := readers[fmt.Sprint(r.piece)]
			isAppended := next[r.name].size > int64(r.piece.size())
			isPossible = isPossible && (isAppended && *unread == wanted || !isAppended && *unread == 0)
			if *unread = wanted; wanted == 0 {
				s.files[r.name].pieces = "unseen"
			}
		}
		return isPossible, s
	}
	return porcupine.Model{
		Init:              func() any { return state{} },
		Step:              func(s, input, output any) (bool, any) { return step(s.(state), input.(request), output.(reply)) },
		Hash:              func(s any) uint64 { return maphash.Comparable(hashSeed, s.(state)) },
		DescribeOperation: func(input, output any) string { return fmt.Sprint(input, ": ", output) },
	}
}

var hashSeed = maphash.MakeSeed()
