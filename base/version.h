/* The program's version. */
#pragma once

#define AALOG_VERSION "0.1.0"
