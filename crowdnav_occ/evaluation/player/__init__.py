"""The player that the HTML pages share: what it is given of a run, and the pages themselves."""
