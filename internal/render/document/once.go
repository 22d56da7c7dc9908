package document

import "slices"

// explainOnce leaves out each hint, term of a legend and meaning of a column that
// an earlier block has given. A plan would repeat them under every experiment.
func explainOnce(blocks []Block) []Block { return explanations{}.withoutRepeats(blocks) }

// explanations are those that the reader has seen.
type explanations map[string]bool

func (seen explanations) isRepeat(text string) bool {
	repeat := seen[text]
	seen[text] = true
	return repeat
}

func (seen explanations) withoutRepeats(blocks []Block) []Block {
	kept := slices.Clone(blocks)
	for i, block := range blocks {
		switch b := block.(type) {
		case Section:
			b.Blocks = seen.withoutRepeats(b.Blocks)
			kept[i] = b
		case Hint:
			kept[i] = Aside(slices.DeleteFunc(slices.Clone(b), seen.isRepeat))
		case Legend:
			kept[i] = slices.DeleteFunc(slices.Clone(b), func(t Term) bool { return seen.isRepeat(t.Text + t.Meaning) })
		case Table:
			b.Columns = slices.Clone(b.Columns)
			for j, c := range b.Columns {
				if len(b.Rows) > 0 && seen.isRepeat(c.Heading+c.Meaning) {
					b.Columns[j].Meaning = ""
				}
			}
			kept[i] = b
		}
	}
	return kept
}
