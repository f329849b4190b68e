// Which library this is.
#include "api/include/mxc/mxc.h"

int32_t mxc_api_version() { return MXC_API_VERSION; }

const char* mxc_version() { return MXC_VERSION; }
