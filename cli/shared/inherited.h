/* Tells what regul's caller gave it from what the libraries in its process have added since. */
#pragma once

/* Closes the descriptors above standard error that were open before any library's constructor ran. */
void inherited_close_descriptors(void);
