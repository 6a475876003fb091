// Installed in place of libpsl, which would bring 35 MB of ICU. libcurl asks it only about cookies, which nndyno never
// takes. There is no list of public suffixes, so no cookie is acceptable.
#include <stddef.h>

// NOLINTBEGIN(misc-unused-parameters): C wants their names
const void* psl_builtin(void) { return NULL; }
void* psl_latest(const char* file) { return NULL; }
void psl_free(void* list) {}
int psl_check_version_number(int version) { return 0; }
int psl_is_public_suffix(const void* list, const char* domain) { return 1; }
int psl_is_cookie_domain_acceptable(const void* list, const char* host, const char* domain) { return 0; }
// NOLINTEND(misc-unused-parameters)
