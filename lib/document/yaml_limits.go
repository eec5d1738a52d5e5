package document

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// Limits on YAML. The expansion limit counts bytes after aliases are replaced.
const (
	MaxYAMLBytes     = 2 << 20
	maxYAMLExpansion = 4 * MaxYAMLBytes
	maxYAMLDepth     = 32
	maxYAMLTokens    = 400_000
	maxYAMLPaths     = 128 << 20       // bytes that the parser keeps
	maxYAMLCopies    = 8000 * 8000 / 2 // pointers that it copies for a mapping of 8,000 members
	maxYAMLMoves     = 500_000_000     // and that it moves for empty values
)

// checkTokens runs before the parser, which is quadratic in the number of
// documents, of empty values and of one mapping's members, and which copies the
// whole path of names into every node.
func checkTokens(tokens token.Tokens) error {
	if len(tokens) > maxYAMLTokens {
		return onLine(tokens[maxYAMLTokens], "has too many values for YAML; use JSON")
	}
	return First(checkOneDocument(tokens), checkCopying(tokens), checkEmptyValues(tokens))
}

func checkOneDocument(tokens token.Tokens) error {
	begun, ended, directiveLine := false, false, 0
	for _, t := range tokens {
		switch {
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case ended || begun && t.Type == token.DocumentHeaderType:
			return onLine(t, "a second YAML document starts; keep one in a file")
		case t.Type == token.DirectiveType && !begun && directiveLine == 0:
			directiveLine = t.Position.Line
		default:
			begun, ended = true, t.Type == token.DocumentEndType
		}
	}
	return nil
}

// checkCopying bounds the depth, and from above the bytes that parsing will copy.
func checkCopying(tokens token.Tokens) error {
	var open indents
	var flow, inline, line, longestName, paths, copies int
	for i, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		if t.Position.Line != line {
			inline, line = 0, t.Position.Line
			copies += open.startLine(t, flow > 0)
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(flow-1, 0)
		case token.SequenceEntryType, token.AnchorType, token.TagType:
			inline++
		case token.CollectEntryType:
			inline = 0
		case token.MappingKeyType:
			return notPlainName(t)
		case token.MappingValueType:
			longestName = max(longestName, len(tokens[max(i-1, 0)].Value))
		}
		depth := len(open) + flow + inline
		if depth > maxYAMLDepth {
			return onLine(t, "is nested more than %d deep", maxYAMLDepth)
		}
		if paths += depth * longestName; paths > maxYAMLPaths || copies > maxYAMLCopies {
			return onLine(t, "has too many members, or names too long, for YAML; use JSON")
		}
	}
	return nil
}

// checkEmptyValues bounds the tokens that the parser moves up, to put in a null.
func checkEmptyValues(tokens token.Tokens) error {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t *token.Token) bool { return t.Type == token.CommentType })
	moves, braces := 0, 0
	for i := 1; i < len(tokens); i++ {
		before, t, next, empty := tokens[max(i-2, 0)], tokens[i-1], tokens[i], false
		ends := next.Type == token.CollectEntryType || next.Type == token.MappingEndType || next.Type == token.SequenceEndType
		below := next.Position.Line != t.Position.Line
		switch t.Type {
		case token.MappingStartType:
			braces++
		case token.MappingEndType:
			braces = max(braces-1, 0)
		case token.AnchorType, token.TagType:
			empty = true // they are too rare to look closer
		case token.SequenceEntryType:
			empty = ends || below && next.Position.Column <= t.Position.Column
		case token.MappingValueType:
			indent := next.Position.Column - before.Position.Column
			empty = ends || below && (indent < 0 || indent == 0 && next.Type != token.SequenceEntryType)
		default:
			alone := []token.Type{token.CollectEntryType, token.MappingStartType, token.AliasType}
			empty = ends && braces > 0 && slices.Contains(alone, before.Type)
		}
		if empty {
			moves += len(tokens) - i
		}
		if moves > maxYAMLMoves {
			return onLine(t, "has too many empty values, anchors or tags for YAML; use JSON")
		}
	}
	return nil
}

// indents are the blocks that enclose a line, outermost first.
type indents []struct{ column, members int }

// startLine returns what the parser copies for a line that starts with t: a
// pointer for each earlier member of its mapping.
func (open *indents) startLine(t *token.Token, inFlow bool) int {
	blocks, column := *open, t.Position.Column
	for !inFlow && len(blocks) > 0 && blocks[len(blocks)-1].column > column {
		blocks = blocks[:len(blocks)-1]
	}
	if len(blocks) == 0 || !inFlow && blocks[len(blocks)-1].column < column {
		blocks = append(blocks, indents{{column, 0}}...)
	}
	*open = blocks
	if t.Type == token.SequenceEntryType {
		return 0
	}
	blocks[len(blocks)-1].members++
	return blocks[len(blocks)-1].members
}
