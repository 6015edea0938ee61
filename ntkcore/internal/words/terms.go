// Package words turns free text into a few numbers.
//
// A text becomes a unit vector of the TF-IDF weights of its terms. Its numbers are that vector's products with
// the first singular vectors of all texts, their topics, and with ridge regressions of the targets, their scores.
package words

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"fastntk/ntkcore/internal/robust"
)

const (
	mostTokens  = 1000   // of one text
	mostCounted = 20_000 // texts, from which the terms are chosen
	mostTerms   = 30_000
	stemLength  = 5
)

// Fold returns a text in one normal form of Unicode, without letter case and needless spaces.
func Fold(text string) string {
	folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(text)))
	return strings.Join(strings.Fields(folded), " ")
}

// joinsWord reports whether a character belongs to a word with its neighbours. Scripts without spaces have no such words.
func joinsWord(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// tokensOf returns a text's words and its other characters.
func tokensOf(text string) (tokens []string) {
	for field := range strings.FieldsSeq(Fold(text)) {
		start := 0
		for at, r := range field {
			if joinsWord(r) {
				continue
			}
			if at > start {
				tokens = append(tokens, field[start:at])
			}
			tokens = append(tokens, string(r))
			start = at + len(string(r))
		}
		if start < len(field) {
			tokens = append(tokens, field[start:])
		}
	}
	return tokens[:min(len(tokens), mostTokens)]
}

// termsOf returns a text's distinct terms: its tokens, the starts of the long ones, and their pairs.
func termsOf(text string) []string {
	tokens := tokensOf(text)
	terms := slices.Clone(tokens)
	for k, token := range tokens {
		if letters := []rune(token); len(letters) > stemLength {
			terms = append(terms, string(letters[:stemLength])+"*")
		}
		if k > 0 {
			terms = append(terms, tokens[k-1]+" "+token)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func sampleOf(texts []string) []string {
	sample := make([]string, min(len(texts), mostCounted))
	for k := range sample {
		sample[k] = texts[robust.SpreadOut(k, len(sample), len(texts))]
	}
	return sample
}

// sharedTerms counts the texts that have each term, for the terms that several have but not all.
func sharedTerms(texts []string) map[string]int {
	counts := map[string]int{}
	for _, text := range texts {
		for _, term := range termsOf(text) {
			counts[term]++
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < 2 || count == len(texts) })
	return counts
}

func mostFrequent(counts map[string]int) []string {
	terms := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return terms[:min(len(terms), mostTerms)]
}

// AreShared reports whether a quarter of some distinct texts have a word that others have too,
// or a number that many have. Codes and serial numbers have neither.
func AreShared(texts []string) bool {
	sample := slices.DeleteFunc(sampleOf(texts), func(text string) bool { return text == "" })
	counts, sharing := sharedTerms(sample), 0
	isSharedWord := func(token string) bool {
		least := 2
		if strings.ContainsFunc(token, unicode.IsNumber) {
			least = max(len(sample)/100, 5)
		}
		return counts[token] >= least && strings.ContainsFunc(token, func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number) })
	}
	for _, text := range sample {
		if slices.ContainsFunc(tokensOf(text), isSharedWord) {
			sharing++
		}
	}
	return sharing > 0 && 4*sharing >= len(sample)
}
