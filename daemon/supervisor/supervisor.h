/* 'reguld --keep': the process that starts, stops and continues one job on the daemon's orders. It has one
 * thread, and libregul/ipc/supervision.h defines its messages. A job lasts until its last process has ended,
 * and has the exit status of its first. */
#pragma once

int supervisor_main(void);
