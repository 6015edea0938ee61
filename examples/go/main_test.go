package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_THE_EXAMPLE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func runOn(t *testing.T, text string) (output string, err error) {
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), os.Args[0], path)
	command.Env = append(os.Environ(), "RUN_THE_EXAMPLE=1")
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func TestItFitsDownToTheNoise(t *testing.T) {
	const noise = 2.0 // the targets' deviation is about 12
	source := rand.New(rand.NewPCG(1, 2))
	text := "large,small,constant,target\n"
	for range 240 {
		u := source.NormFloat64()
		v := source.NormFloat64()
		target := 50 + 10*(math.Sin(u)+v) + noise*source.NormFloat64()
		text += fmt.Sprintf("%g, %g, 7, %g\n", 5000+1000*u, v/1000, target)
	}
	output, err := runOn(t, text)
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if err != nil || len(lines) != 2 {
		t.Fatalf("error %v, output %q", err, output)
	}
	for _, line := range lines {
		var neighbors int
		var rmse, covered float64
		_, err := fmt.Sscanf(line, "neighbours %d: RMSE %g, and the 95%% intervals cover %g%%", &neighbors, &rmse, &covered)
		if err != nil || rmse < 0.75*noise || rmse > 1.3*noise || covered < 85 {
			t.Errorf("error %v, line %q", err, line)
		}
	}
}

func TestItNamesARowThatIsNotNumbers(t *testing.T) {
	output, err := runOn(t, "x,y\n1,2\n3,many\n")
	if err == nil || !strings.Contains(output, "row 2") {
		t.Errorf("error %v, output %q", err, output)
	}
}
