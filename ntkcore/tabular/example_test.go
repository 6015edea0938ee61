package tabular_test

import (
	"context"
	"fmt"
	"log"

	"fastntk/ntkcore/tabular"
)

func ExampleFit() {
	var areas, prices []float64
	var towns []string
	for k := range 100 {
		areas = append(areas, float64(30+k))
		towns = append(towns, []string{"Ayr", "Rye"}[k%2])
		prices = append(prices, float64((30+k)*(2+k%2)))
	}
	table := []tabular.Column{tabular.Numbers("area", areas), tabular.Levels("town", towns)}
	model, err := tabular.Fit(context.Background(), table, tabular.Numbers("price", prices), tabular.Config{})
	if err != nil {
		log.Fatal(err)
	}
	offers := []tabular.Column{tabular.Levels("town", []string{"rye"}), tabular.Numbers("area", []float64{80})}
	means, err := model.Means(context.Background(), offers)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", means)
	// Output: [240]
}
