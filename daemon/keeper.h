/* 'reguld --keep': the process that libregul/keeping.h describes. A job lasts until its last process has
 * ended, and has the status of its first. */
#ifndef REGUL_DAEMON_KEEPER_H
#define REGUL_DAEMON_KEEPER_H

int keeper_main(void);

#endif
