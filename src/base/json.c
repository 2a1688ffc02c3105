#include "base/json.h"

#include "base/message.h"

const char *json_string(const char *text)
{
    if (!text)
        return "null";
    struct text json = {0};
    text_append(&json, "\"", 1);
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0)
            text_add(&json, "\\ufffd");
        else if ((unsigned char)*text < ' ')
            text_add(&json, "\\u%04x", (unsigned)*text);
        else if (*text == '"' || *text == '\\')
            text_add(&json, "\\%c", *text);
        else
            text_append(&json, text, length);
        text += length ? length : 1;
    }
    text_append(&json, "\"", 1);
    return json.chars;
}

const char *json_number(size_t number)
{
    return format("%zu", number);
}

const char *json_array(struct words values)
{
    return format("[%s]", words_join(values, ", "));
}

const char *json_strings(struct words texts)
{
    struct words values = {0};
    for (size_t i = 0; i < texts.count; i++)
        words_add(&values, json_string(texts.at[i]));
    return json_array(values);
}

const char *json_object(const char *const *members)
{
    struct words pairs = {0};
    for (; members && *members; members += 2)
        words_add(&pairs, format("%s: %s", json_string(members[0]), members[1]));
    return format("{%s}", words_join(pairs, ", "));
}

void json_print(const char *value)
{
    struct text line = {0};
    text_add(&line, "%s\n", value);
    print_output(line);
}
