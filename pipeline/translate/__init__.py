"""From text to text: the Translator, and the three engines that it can run on."""
