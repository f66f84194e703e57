/* Judges whether the switch reaches logins, services, cron jobs and ssh commands. */
#pragma once

#include "cli/doctor/finding.h"

void coverage_check_logins(struct doctor_finding *finding);
void coverage_check_services(struct doctor_finding *finding);
void coverage_check_cron(struct doctor_finding *finding);
void coverage_check_ssh(struct doctor_finding *finding);
