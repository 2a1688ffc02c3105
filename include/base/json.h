/* Writing JSON as a stream. A `name` is null inside an array, and for the outermost value. */
#pragma once

#include "base/text.h"

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void json_open(struct text *json, const char *name, char bracket);
void json_close(struct text *json, char bracket);

/* Null gives null. Invalid UTF-8 becomes U+FFFD. */
void json_string(struct text *json, const char *name, const char *value);
void json_strings(struct text *json, const char *name, struct words values);

/* `none` gives null. */
void json_number(struct text *json, const char *name, size_t value, size_t none);
void json_fraction(struct text *json, const char *name, double value);
void json_bool(struct text *json, const char *name, bool value);
