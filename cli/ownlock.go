package cli

import (
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
)

// ownStrategies adds those of --exec and --url to the catalog, and names them.
func (f *saleFlags) ownStrategies() (names []string) {
	for _, text := range f.each("exec") {
		definition, err := execlock.Parse(text)
		if err == nil {
			err = addEntry(&f.known, catalog.Adapter(definition, nil))
		}
		f.check("exec", err)
		names = append(names, definition.Name)
	}
	for _, shop := range f.Shops {
		f.check("variant", addEntry(&f.known, shop.Entry()))
		names = append(names, shop.Entry().Name)
	}
	return names
}
