package label

func Clip(label string, most int) string {
	if len(label) <= most {
		return label
	}
	return label[:most]
}
