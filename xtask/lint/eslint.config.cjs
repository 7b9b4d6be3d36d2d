const { configs } = require("@eslint/js");

module.exports = [configs.recommended, { languageOptions: { globals: { console: "readonly" } } }];
