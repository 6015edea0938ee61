package views

import (
	"math"

	"fastntk/ntkcore"
	"fastntk/ntkcore/internal/dataset"
)

// KeyWidth is that of an item's key: the two halves of a hash of its content.
const KeyWidth = 2

// Keys returns a row for each item, which only its copies share.
func Keys(job *ntkcore.Job, items Items) (ntkcore.Data, error) {
	keys := dataset.NewDense(job, items.Len(), KeyWidth)
	return keys, job.ForEach(items.Len(), 64, func(i int) {
		key, _ := keys.Row(i, nil)
		hash := items.hash(i)
		key[0], key[1] = float64(hash>>32), float64(uint32(hash))
	})
}

// Ranks returns a random number for each key, which depends on that and on the seed alone.
func Ranks(job *ntkcore.Job, keys ntkcore.Data, seed uint64) []int {
	ranks := job.Ints(keys.Len())
	for i := range ranks {
		key, _ := keys.Row(i, keys.Scratch())
		ranks[i] = int(mixAll(seed, key) >> 1)
	}
	return ranks
}

// mix adds a word to a hash, which is the same in every process and release.
func mix(hash, word uint64) uint64 {
	hash = (hash ^ word ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>32) * 0x94d049bb133111eb
	return hash ^ hash>>29
}

// mixAll adds some numbers. Both zeros count alike, and so does every NaN.
func mixAll(hash uint64, values []float64) uint64 {
	for _, value := range values {
		switch {
		case value == 0:
			hash = mix(hash, 0)
		case math.IsNaN(value):
			hash = mix(hash, 1)
		default:
			hash = mix(hash, math.Float64bits(value))
		}
	}
	return hash
}
