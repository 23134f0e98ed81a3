"""Each activation, loss, optimizer and schedule, written once for every back end."""
