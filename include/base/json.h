/* JSON values, built from the inside out. Each is a string that belongs to the arena. */
#pragma once

#include "base/text.h"

/* NULL gives null. Invalid UTF-8 becomes U+FFFD. */
const char *json_string(const char *text);
const char *json_number(size_t number);
const char *json_array(struct words values);
const char *json_strings(struct words texts);

/* `members` are names and values by turns, up to a NULL. */
const char *json_object(const char *const *members);
#define JSON_OBJECT(...) json_object((const char *const[]){__VA_ARGS__, NULL})

void json_print(const char *value);
