#include "base/names/names.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <strings.h>

enum { SHORT_ENOUGH = 48, MAX_WORDS = 5 };

/* With its limit on recursion lifted, the demangler takes stack in proportion to the name. */
enum { MAX_MANGLED = 16384 };

/* Parts of a name may repeat earlier parts, so a short one can double at every step. */
enum { MAX_GROWTH = 64, MAX_DEMANGLED = 1 << 17 };

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char anonymous[] = "(anonymous namespace)::";

/* Words that most kernels of PyTorch, CUTLASS and Thrust have, and so tell none apart. */
static bool is_noise(const char *word)
{
    static const char *const whole[] = {"lambda",
                                        "operator",
                                        "const",
                                        "void",
                                        "unsigned",
                                        "int",
                                        "long",
                                        "char",
                                        "bool",
                                        "true",
                                        "false",
                                        "anonymous",
                                        "namespace",
                                        "array",
                                        "Array",
                                        "tuple",
                                        "TensorListMetadata",
                                        "Functor",
                                        "AUnaryFunctor",
                                        "BUnaryFunctor",
                                        "BinaryFunctor",
                                        "UnaryFunctor",
                                        "ReduceOp",
                                        "func_wrapper_t",
                                        "integral_constant",
                                        "enable_if",
                                        "type",
                                        "Layout"};
    for (size_t i = 0; i < GP_COUNT(whole); i++)
        if (*word == *whole[i] && !strcmp(word, whole[i]))
            return true;
    return isdigit((unsigned char)*word) || !word[1] || gp_text_starts(word, "gpu_kernel") ||
           gp_text_starts(word, "TensorIterator") || gp_text_ends(word, "OffsetCalculator") ||
           (strstr(word, "With") && gp_text_ends(word, "Cast"));
}

struct output {
    char *at, *end;
    jmp_buf too_long;
};

/* This form of the demangler allocates nothing, so it can be jumped out of. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (size > (size_t)(output->end - output->at))
        longjmp(output->too_long, 1);
    output->at = mempcpy(output->at, piece, size);
}

static bool demangle_into(struct output *output, const char *name, int options)
{
    if (setjmp(output->too_long))
        return false;
    return cplus_demangle_v3_callback(name, options, take_piece, output);
}

char *gp_name_demangle(const char *name, bool with_parameters)
{
    int options = DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS | DMGL_ANSI : 0);
    size_t length = strlen(name), room = GP_MIN(length * MAX_GROWTH, MAX_DEMANGLED);
    char *plain = gp_allocate(room + 1, 1);
    struct output output = {plain, plain + room};
    char *result = gp_format(
        "%s", length <= MAX_MANGLED && demangle_into(&output, name, options) ? plain : name);
    free(plain);
    return result;
}

/* Past the bracket that closes the one at `at`. Inside parentheses, < and > may be operators. */
static const char *past_brackets(const char *at)
{
    int angles = 0, parentheses = 0;
    do {
        parentheses += (*at == '(') - (*at == ')');
        angles += parentheses ? 0 : (*at == '<') - (*at == '>');
    } while (*++at && (angles > 0 || parentheses > 0));
    return at;
}

/* Only a template has its return type in its name. */
const char *gp_name_without_return_type(const char *name)
{
    const char *start = gp_text_starts(name, "void ") ? name + 5 : name, *word = start;
    for (const char *at = start; *at;) {
        if (*at == '(' && at != word && !gp_text_starts(at, anonymous))
            break;
        if (*at == '<' && at != word && !memmem(start, (size_t)(word - start), "operator", 8))
            start = word;
        word = *at == ' ' ? at + 1 : word;
        at = *at == '<' || *at == '(' ? past_brackets(at) : at + 1;
    }
    return start;
}

static char *without_namespaces(const char *name)
{
    char *result = gp_allocate(strlen(name) + 1, 1), *out = result;
    while (*name) {
        size_t word = strspn(name, WORD_CHARACTERS);
        if (!strncmp(name, anonymous, sizeof anonymous - 1)) {
            name += sizeof anonymous - 1;
        } else if (word && !strncmp(name + word, "::", 2) &&
                   !gp_text_starts(name + word, "::kernel<")) { /* which says nothing alone */
            name += word + 2;
        } else {
            out = mempcpy(out, name, word ? word : 1);
            name += word ? word : 1;
        }
    }
    return result;
}

/* The words that the template arguments hold, less the parameters of any function but a lambda. */
static char *telling_words(const char *at)
{
    char *words[MAX_WORDS], *result = NULL;
    int count = 0, parentheses = 0;
    for (const char *start = at;
         *at && count < MAX_WORDS && (at == start || at[-1] != '>' || *at != '(');) {
        size_t length = strspn(at, WORD_CHARACTERS);
        if (length && !parentheses) {
            char *word = gp_format("%.*s", (int)length, at);
            bool skip = is_noise(word);
            for (int i = 0; i < count; i++)
                skip |= !strcmp(words[i], word);
            if (skip)
                free(word);
            else
                words[count++] = word;
        }
        if (*at == '(' && (parentheses || at - start < 6 || strncmp(at - 6, "lambda", 6) != 0))
            parentheses++;
        else if (*at == ')' && parentheses)
            parentheses--;
        at += length ? length : 1;
    }
    for (int i = 0; i < count; i++) {
        gp_append(&result, "%s%s", i ? ", " : "", words[i]);
        free(words[i]);
    }
    return result;
}

char *gp_name_shorten(const char *name)
{
    char *plain = without_namespaces(gp_name_without_return_type(name));
    size_t base = strcspn(plain, "<(");
    if (plain[base] == '(' && base)
        plain[base] = '\0';
    /* A name that came demangled has its parameters after the template's arguments. */
    for (const char *at = plain + base; base && *at;) {
        at = *at == '<' ? past_brackets(at) : at + 1;
        if (*at == '(')
            plain[at - plain] = '\0';
    }
    if (strlen(plain) <= SHORT_ENOUGH || plain[base] != '<')
        return plain;
    char *words = telling_words(plain + base);
    char *result = gp_format("%.*s<%s>", (int)base, plain, words ? words : "…");
    free(words);
    free(plain);
    return result;
}

char *gp_name_brief(const char *name)
{
    char *plain = gp_name_demangle(*name ? name : "(no name)", false),
         *brief = gp_name_shorten(plain);
    free(plain);
    return brief;
}

char *gp_name_difference(const char *name, const char *other)
{
    size_t at = 0;
    while (name[at] && name[at] == other[at])
        at++;
    while (at && strchr(WORD_CHARACTERS, name[at - 1]))
        at--;
    at += strcspn(name + at, WORD_CHARACTERS);
    return gp_format("%.*s", (int)strspn(name + at, WORD_CHARACTERS), name + at);
}

size_t gp_name_function_length(const char *name)
{
    size_t length = strcspn(name, "<(");
    while (gp_text_starts(name + length, "(anonymous namespace)"))
        length += 1 + strcspn(name + length + 1, "<(");
    return length;
}

char *gp_name_bare(const char *name)
{
    const char *end = name + strcspn(name, "<( "), *start = end;
    while (start > name && start[-1] != ':')
        start--;
    return gp_format("%.*s", (int)(end - start), start);
}

char *gp_shapes_shorten(const char *shapes)
{
    static const char scalar[] = ", []";
    const size_t size = sizeof scalar - 1, last = strlen(shapes) - (*shapes != '\0');
    size_t kept = last;
    while (kept > size && !strncmp(shapes + kept - size, scalar, size))
        kept -= size;
    return gp_format("%.*s%s", (int)kept, shapes, shapes + last);
}
