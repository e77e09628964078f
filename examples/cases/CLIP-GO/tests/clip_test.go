package label

import "testing"

func TestClip(t *testing.T) {
	cases := []struct {
		name, label string
		most        int
		want        string
	}{
		{"plain", "harbour", 4, "harb"},
		{"short", "bay", 4, "bay"},
		{"accents", "façade", 3, "faç"},
		{"short with accents", "été", 4, "été"},
	}
	for _, it := range cases {
		t.Run(it.name, func(t *testing.T) {
			if got := Clip(it.label, it.most); got != it.want {
				t.Errorf("got %q, want %q", got, it.want)
			}
		})
	}
}
