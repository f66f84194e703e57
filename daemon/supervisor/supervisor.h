/* 'reguld --keep': the process that libregul/ipc/supervision.h describes. A job lasts until its last process
 * has ended, and has the status of its first. */
#ifndef REGUL_DAEMON_SUPERVISOR_SUPERVISOR_H
#define REGUL_DAEMON_SUPERVISOR_SUPERVISOR_H

int supervisor_main(void);

#endif
