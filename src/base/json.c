#include "base/json.h"

#include <string.h>

static void add_quoted(struct text *json, const char *text)
{
    text_append(json, "\"", 1);
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0)
            text_add(json, "\\ufffd");
        else if ((unsigned char)*text < ' ')
            text_add(json, "\\u%04x", (unsigned)*text);
        else if (*text == '"' || *text == '\\')
            text_add(json, "\\%c", *text);
        else
            text_append(json, text, length);
        text += length ? length : 1;
    }
    text_append(json, "\"", 1);
}

static void begin_value(struct text *json, const char *name)
{
    if (json->length > 0 && !strchr("{[", json->chars[json->length - 1]))
        text_append(json, ", ", 2);
    if (name) {
        add_quoted(json, name);
        text_append(json, ": ", 2);
    }
}

void json_open(struct text *json, const char *name, char bracket)
{
    begin_value(json, name);
    text_append(json, &bracket, 1);
}

void json_close(struct text *json, char bracket)
{
    text_append(json, &bracket, 1);
}

void json_string(struct text *json, const char *name, const char *value)
{
    begin_value(json, name);
    if (value)
        add_quoted(json, value);
    else
        text_add(json, "null");
}

void json_strings(struct text *json, const char *name, struct words values)
{
    json_open(json, name, '[');
    for (size_t i = 0; i < values.count; i++)
        json_string(json, nullptr, values.at[i]);
    json_close(json, ']');
}

void json_number(struct text *json, const char *name, size_t value, size_t none)
{
    begin_value(json, name);
    if (value == none)
        text_add(json, "null");
    else
        text_add(json, "%zu", value);
}

void json_fraction(struct text *json, const char *name, double value)
{
    begin_value(json, name);
    text_add(json, "%.2f", value);
}

void json_bool(struct text *json, const char *name, bool value)
{
    begin_value(json, name);
    text_add(json, "%s", value ? "true" : "false");
}
