/* The daemon's figures in Prometheus's text format, for node_exporter's textfile collector. */
#pragma once

/* Replaces the file atomically. Main thread only. Returns 0 or -errno. */
int metrics_write(const char *path);
