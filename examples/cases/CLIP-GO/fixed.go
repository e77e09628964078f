package label

func Clip(label string, most int) string {
	letters := []rune(label)
	if len(letters) <= most {
		return label
	}
	return string(letters[:most])
}
