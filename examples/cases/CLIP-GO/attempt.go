package label

func Clip(label string, most int) string {
	if len(label) <= most {
		return label
	}
	letters := make([]rune, most)
	copy(letters, []rune(label))
	return string(letters)
}
